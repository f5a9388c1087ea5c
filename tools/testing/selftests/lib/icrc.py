# SPDX-License-Identifier: GPL-2.0
"""Check the ICRC of each IPv4 packet in a pcap file, and count them."""
import struct
import sys
import zlib

# By link type: Ethernet, and Linux's two for all interfaces
LINK_HEADERS = {1: 14, 113: 16, 276: 20}
# What a router may change: the type of service, the TTL, both checksums and
# the BTH's congestion bits
VARIANT_BYTES = (1, 8, 10, 11, 26, 27, 32)

with open(sys.argv[1], "rb") as capture:
    skipped = LINK_HEADERS[struct.unpack("=20xI", capture.read(24))[0]]
    count = 0
    while record := capture.read(16):
        size = struct.unpack("=8xI4x", record)[0]
        packet = bytearray(capture.read(size)[skipped:])
        for offset in VARIANT_BYTES:
            packet[offset] = 0xff
        count += 1
        icrc = zlib.crc32(b"\xff" * 8 + packet[:-4])
        if icrc != int.from_bytes(packet[-4:], "little"):
            sys.exit(f"packet {count} has a wrong ICRC")
print(count)

# SPDX-License-Identifier: GPL-2.0
"""The features for whose lack a test may skip."""

import fnmatch
import os

import pyverbs.enums as e


def has_flag(flag):
    return lambda attr: attr.device_cap_flags_ex & flag


# A name, whether the result of ibv_query_device_ex() advertises it, and the
# tests that need it. The last two depend on the machine, not the device.
FEATURES = (
    ("raw packet QPs", lambda attr: attr.raw_packet_caps,
     ("test_qp.*_raw_qp*",)),
    ("flow steering", has_flag(e.IBV_DEVICE_MANAGED_FLOW_STEERING),
     ("test_flow.*",)),
    ("receive-side scaling", lambda attr: attr.rss_caps.supported_qpts,
     ("test_rss_traffic.*",)),
    ("tag matching", lambda attr: attr.tm_caps.flags,
     ("test_tag_matching.*",)),
    ("flush", has_flag(1 << 38),
     ("test_qpex.*_flush*",)),
    ("a GPU for dma-buf", lambda _: os.path.exists("/dev/dri"),
     ("test_mr.DmaBuf*",)),
    ("huge pages", lambda _: os.path.exists("/sys/kernel/mm/hugepages"),
     ("*.test_huge_page_traffic", "*.test_odp_rc_huge_*")),
)


def lacking(context, test):
    """A feature that the test needs and that is not on offer, or None."""
    attr = context.query_device_ex()
    for name, offered, patterns in FEATURES:
        needed = any(fnmatch.fnmatch(test, p) for p in patterns)
        if needed and not offered(attr):
            return name
    return None

// SPDX-License-Identifier: GPL-2.0
/* weir-emu as its user meets it: options, signals, sockets and the capture. */
#include <fcntl.h>
#include <linux/weir/counters.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "rig.h"

#define FORTY_BYTES	"0123456789012345678901234567890123456789"
#define AS_NOBODY	"setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig keep"
#define FIELDS		"-e frame.len -e ip.src -e ip.checksum.status -e infiniband.bth.opcode"

static char *out, *err;

/* Returns the exit status. */
static int shell(const char *program, const char *arguments)
{
	char line[1024];
	int status;

	snprintf(line, sizeof(line), "timeout -s KILL %d %s %s >out 2>err", WAIT_SECONDS,
		 program, arguments);
	status = system(line);
	CHECK(WIFEXITED(status));
	out = read_file("out");
	err = read_file("err");
	return WEXITSTATUS(status);
}

static void expect_refusal(const char *arguments, const char *cause)
{
	int status = shell("\"$WEIR_EMU\"", arguments);

	if (status != 1 || *out || occurrences(err, "\n") != 1 || !strstr(err, cause))
		FAIL("'%s' must be refused for '%s', but gives %d and: %s%s", arguments, cause,
		     status, out, err);
}

static void expect_no_sockets(void)
{
	CHECK(access("vfio", F_OK) && access("local", F_OK));
}

TEST(program_help, NO_BOOT)
{
	static const char *const options[] = {
		"--socket PATH ", "--mac MAC ", "--link tap:NAME", "--link unix:LOCAL,PEER",
		"--capture FILE", "--max-memory MIB", "SIGUSR1",
	};

	CHECK_EQ(shell("\"$WEIR_EMU\"", USUAL_OPTIONS " --help"), 0);
	CHECK(!*err);
	for (u32 i = 0; i < ARRAY_SIZE(options); i++)
		CHECK(strstr(out, options[i]));
	expect_no_sockets();
}

TEST(program_wrong_options, NO_BOOT)
{
	/* Each follows the usual options, and so overrides one. */
	static const char *const wrong[][2] = {
		{ "--bogus", "unrecognized option '--bogus'" },
		{ "-x", "invalid option" },
		{ "stray", "'stray' is not an option" },
		{ "--mac", "'--mac' requires an argument" },
		{ "--mac ''", "not a MAC address" },
		{ "--mac 02:00:00:00:00", "not a MAC address" },
		{ "--mac 02:00:00:00:00:01:02", "not a MAC address" },
		{ "--mac 02:00:00:00:00:001", "not a MAC address" },
		{ "--mac 02:00:00:00:00:0g", "not a MAC address" },
		{ "--mac 02:00:00:00:00:-1", "not a MAC address" },
		{ "--mac 01:00:5e:00:00:01", "not a unicast" },
		{ "--mac 00:00:00:00:00:00", "not a unicast" },
		{ "--max-memory 15", "--max-memory" },
		{ "--max-memory 16M", "--max-memory" },
		{ "--max-memory -1", "--max-memory" },
		{ "--max-memory 99999999999999999", "--max-memory" },
		{ "--link eth0", "tap:NAME or unix:LOCAL,PEER" },
		{ "--link unix:local", "two paths" },
		{ "--link unix:,peer", "a socket's path" },
		{ "--link unix:local,", "a socket's path" },
		{ "--link unix:missing/local,peer", "missing/local: No such file" },
		{ "--link tap:", "no tap device ''" },
		{ "--link tap:weir-missing", "no tap device 'weir-missing'" },
		{ "--link TAP:weir-missing", "no tap device 'weir-missing'" },
		{ "--link tap:" FORTY_BYTES, "no tap device" },
		{ "--socket ''", "a socket's path" },
		{ "--socket " FORTY_BYTES FORTY_BYTES FORTY_BYTES, "a socket's path" },
		{ "--socket missing/vfio", "missing/vfio: No such file" },
		{ "--socket local", "local: Address already in use" },
		{ "--capture missing/pcap", "missing/pcap: No such file" },
		{ "--capture .", "Is a directory" },
		{ "--capture fifo", "nothing reads the capture fifo" },
	};

	CHECK(!mkfifo("fifo", 0600));
	for (u32 i = 0; i < ARRAY_SIZE(wrong); i++) {
		char arguments[256];

		snprintf(arguments, sizeof(arguments), USUAL_OPTIONS " %s", wrong[i][0]);
		expect_refusal(arguments, wrong[i][1]);
		expect_no_sockets();
	}
	expect_refusal("", "--socket is missing");
	expect_refusal("--socket vfio --link unix:local,peer", "--mac is missing");
	expect_refusal("--socket vfio --mac 02:00:00:00:00:01", "--link is missing");
}

TEST(program_upper_case, NO_BOOT)
{
	emulator_start("--link UNIX:other,peer --mac 0A-bC-DE-F0-1-FF");
	CHECK(!access("other", F_OK));
	client_greet();
	CHECK_EQ(region_read(ETH, WEIR_ETH_MAC_LO, 8), 0xff01f0debc0a);
}

TEST(program_sockets_in_use, NO_BOOT)
{
	struct stat st;

	boot("--capture pcap");
	expect_working();
	expect_refusal(USUAL_OPTIONS " --capture pcap", "local: Address already in use");
	expect_refusal(USUAL_OPTIONS " --link unix:other,peer", "vfio: Address already in use");
	CHECK(access("other", F_OK) && !stat("pcap", &st) && st.st_size > 100);
	CHECK_EQ(emulator_said("\n"), 0);
	client_close();
	client_greet();
	expect_working();
}

TEST(program_leaves_files_alone, NO_BOOT)
{
	CHECK(!system("echo precious >file"));
	expect_refusal(USUAL_OPTIONS " --socket file", "file exists, and is not a socket");
	expect_refusal(USUAL_OPTIONS " --link unix:file,peer", "file exists, and is not a socket");
	CHECK(!strcmp(read_file("file"), "precious\n"));
}

TEST(program_replaces_stale_sockets, NO_BOOT)
{
	emulator_start("");
	CHECK_EQ(emulator_signal(SIGKILL), SIGKILL);
	CHECK(!access("vfio", F_OK) && !access("local", F_OK));
	boot("");
	expect_working();
}

TEST(program_prints_counters)
{
	expect_working();
	expect_asleep(MSEC);
	for (u32 i = 0; i < WEIR_PCI_NR_COUNTERS; i++)
		CHECK_EQ(emulator_stat(weir_pci_counter_names[i]), pci_counter(i));
	for (u32 i = 0; i < WEIR_NR_COUNTERS; i++)
		CHECK_EQ(emulator_stat(weir_counter_names[i]), drv_counter(dev_a, i));
	CHECK_EQ(emulator_stat("link_tx_frames"), 1);
}

TEST(program_ends_on_signals, NO_BOOT)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP };

	for (u32 i = 0; i < ARRAY_SIZE(signals); i++) {
		boot("");
		post(loop_create(0), wr_send(NULL));
		CHECK_EQ(emulator_signal(signals[i]), 0);
		expect_no_sockets();
		cable_unplug();
	}
	CHECK_EQ(emulator_said("\n"), 0);
}

TEST(program_under_nohup, NO_BOOT)
{
	emulator_exec("nohup \"$WEIR_EMU\" " USUAL_OPTIONS);
	CHECK(!kill(emulator_pid(), SIGHUP));
	emulator_stat("interrupts");
	client_greet();
}

TEST(program_sleeps, NO_BOOT)
{
	struct drv_qp *qp;

	emulator_start("");
	expect_asleep(IDLE);
	cable_plug();
	client_greet();
	expect_working();
	config.timeout = 14;
	qp = loop_create(0);
	post_recv(qp, NULL);
	post_recv(qp, NULL);
	run_wr(qp, wr_send(NULL), WEIR_WC_SUCCESS);
	expect_asleep(IDLE);
}

/* In a lab whose root is an ordinary user, there is no other user to become. */
TEST(program_needs_no_privileges, NO_BOOT)
{
	/* The build directory may be closed to other users. */
	CHECK(!system("install -m 755 \"$WEIR_EMU\" weir-emu"));
	if (chown(".", 65534, 65534))
		emulator_exec("./weir-emu " USUAL_OPTIONS);
	else
		emulator_exec(AS_NOBODY " ./weir-emu " USUAL_OPTIONS);
	CHECK_EQ(emulator_status("CapEff", 16), 0);
	cable_plug();
	CHECK(!chmod("peer", 0666));
	client_greet();
	expect_working();
}

TEST(program_capture, NO_BOOT)
{
	struct ether plain = ether_plain(100);
	struct drv_qp *qp;

	boot("--capture pcap");
	eth_transmit(&plain);
	expect_heard(&plain);
	expect_delivered(&plain);
	run_wr(loop_create(0), wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_WC_SUCCESS);
	qp = peer_connect();
	post_recv(qp, buffer_dma(dev_a, 100));
	peer_request(qp, FRAME(SEND_ONLY, .len = 100, .ack_req = true), ACK, 0);
	post(qp, wr_send(buffer_dma(dev_a, 1500)));
	peer_expect(SEND_FIRST, 0);
	peer_expect(SEND_LAST, 1);

	/* The file is whole while the program runs. A status of 1 is a good checksum. */
	expect_asleep(MSEC);
	CHECK_EQ(shell("tshark", "-n -r pcap -o ip.check_checksum:TRUE -T fields -E separator=, "
		       FIELDS), 0);
	if (strcmp(out, "100,,,\n100,,,\n74,10.0.0.1,1,10\n62,10.0.0.1,1,17\n"
		   "158,10.0.0.3,1,4\n62,10.0.0.1,1,17\n"
		   "1082,10.0.0.1,1,0\n534,10.0.0.1,1,2\n"))
		FAIL("tshark reads:\n%s%s", out, err);
}

TEST(program_outlives_its_capture, NO_BOOT)
{
	int reader;

	CHECK(!mkfifo("fifo", 0600));
	reader = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	boot("--capture fifo");
	close(reader);
	expect_working();
	expect_working();
	CHECK_EQ(emulator_said("the capture ends here"), 1);
}

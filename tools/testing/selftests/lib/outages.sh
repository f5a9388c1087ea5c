# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Faults of the network and of the targets, for the workload to run through. Each
# fault is a function that strikes, waits for proof that it has bitten, and mends.

# shellcheck source=tools/testing/selftests/lib/connections.sh
. "$SELFTESTS/lib/connections.sh"
# shellcheck source=tools/testing/selftests/lib/workload.sh
. "$SELFTESTS/lib/workload.sh"

# The connections must outlast these,
MILD_FAULTS=(loss reordering short_flap mtu_up)
# and these must break them all. So must "client_address" and "new_address", after
# which rxe cannot clean up.
# shellcheck disable=SC2034
SEVERE_FAULTS=(long_flap mtu_down server_address renumbering restart)

# For path MTUs of 4096 and 1024
HIGH_MTU=4200
LOW_MTU=1500
OTHER_CLIENT_IP=10.77.0.3

# choose_seed DEFAULT: sets SEED, before the guest boots.
choose_seed()
{
	export WEIR_SEED=${WEIR_SEED:-$1}
	[[ $WEIR_SEED =~ ^(0|[1-9][0-9]{0,8})$ ]] ||
		die "WEIR_SEED must be a number of up to 9 digits, not '$WEIR_SEED'"
	SEED=$WEIR_SEED
}

# impair [NETEM-OPTION...]: both ways. The delay keeps requests in flight for a fault
# to hit.
impair()
{
	tc -batch - <<-EOF
	qdisc replace dev veth0 root netem limit 10000 delay 15ms seed $RANDOM ${*:-loss 0% reorder 0%}
	qdisc replace dev veth1 root netem limit 10000 delay 15ms seed $RANDOM ${*:-loss 0% reorder 0%}
	EOF
}

# The commands of ip(8) that put back the routes of "join".
routes()
{
	local client

	read -r client </run/client-address
	echo "route replace $SERVER_IP dev vlan0 src $client table 77"
	echo "route replace $client dev vlan1 src $SERVER_IP table 77"
}

add_faulty_wire()
{
	add_lossy_wire
	set_mtu "$HIGH_MTU"
	echo "$CLIENT_IP" >/run/client-address
	put /proc/sys/net/ipv4/conf/vlan0/promote_secondaries 1
	# Both ends are local, so with its routes gone the wire could be bypassed.
	ip route add unreachable "${CLIENT_IP%.*}.0/24" table 77
	defer ip route flush table 77
}

# events NAME: one of weir's counters, or its like on rxe, summed over both links.
events()
{
	local -A on_rxe=([retransmits]=completer_retry_err [tx_errors]=send_err
		[rx_held]=out_of_seq_request [rx_packets]=rcvd_pkts)
	local name=$1 link value

	[[ $PROVIDER == weir ]] || name=${on_rxe[$1]}
	EVENTS=0
	for link in "$CLIENT_LINK" "$SERVER_LINK"; do
		read -r value <"/sys/class/infiniband/$link/ports/1/hw_counters/$name"
		EVENTS=$((EVENTS + value))
	done
}

has_reached()
{
	events "$1"
	((EVENTS >= $2))
}

# bites COUNTER AMOUNT CMD...: run CMD, and wait for the counter to rise so much.
bites()
{
	local before

	events "$1"
	before=$EVENTS
	"${@:3}"
	every 0.2 has_reached "$1" $((before + $2))
	echo "$1: $((EVENTS - before))"
}

# Each protocol gets some hundred packets through the impaired wire.
suffer()
{
	impair "$@"
	for _ in 1 2 3 4; do
		nap 0.7
		await_writes
	done
	impair
}

await_breakage()
{
	every 1 all_broken "$established"
}

loss()
{
	bites retransmits 10 suffer loss 2%
}

reordering()
{
	bites rx_held 10 suffer reorder 2%
}

# while_down CMD...: the server's end goes down, and the client's loses its carrier. One
# ip(8) does both, since on a slow guest starting another takes longer than a QP retries.
while_down()
{
	{
		echo "link set veth1 down"
		every 0.1 port_is "$CLIENT_LINK" DOWN
		"$@" >&2
		echo "link set veth1 up"
		routes
	} | ip -batch -
}

# It lasts longer than fio pauses, and less long than a QP retries. weir must not ask
# for a neighbour meanwhile: were that to time out, iSER would stall.
blink()
{
	local neighbours

	nap 0.8
	neighbours=$(</proc/net/arp)
	[[ $PROVIDER != weir || ! $neighbours =~ $SERVER_IP\ +0x1\ +0x0 ]] ||
		fail "ARP with no carrier: $neighbours"
}

short_flap()
{
	bites retransmits 3 while_down blink
}

long_flap()
{
	while_down await_breakage
}

# path_mtu_is BYTES: each protocol's connection has it, by the packets that a read takes.
path_mtu_is()
{
	local size=$((256 * 1024)) protocol before packets

	for protocol in "${PROTOCOLS[@]}"; do
		# The first waits for the connection.
		dd if="$REMOTE-$protocol" of=/dev/null bs=4k count=1 iflag=direct status=none
		events rx_packets
		before=$EVENTS
		dd if="$REMOTE-$protocol" of=/dev/null bs="$size" count=1 iflag=direct status=none
		nap 0.02
		events rx_packets
		packets=$((EVENTS - before))
		expect "packets for $protocol" "$packets" -ge $((size / $1))
		(($1 < 4096)) || expect "packets for $protocol" "$packets" -lt $((size / 1024))
	done
}

# Small packets still pass, so a connection may live until it needs a large one.
mtu_down()
{
	if [[ $PROVIDER == weir ]]; then
		bites tx_errors 3 set_mtu "$LOW_MTU"
	else
		set_mtu "$LOW_MTU"
	fi
	await_breakage
}

# It must follow "mtu_down".
mtu_up()
{
	expect "the MTU" "$(</sys/class/net/vlan0/mtu)" -eq "$LOW_MTU"
	set_mtu "$HIGH_MTU"
}

# A connection keeps its path MTU, and only the next has the larger one.
after_mtu_up()
{
	path_mtu_is 1024
	restart
	path_mtu_is 4096
}

# change_address DEV OLD NEW
change_address()
{
	ip address del "$2/24" dev "$1"
	await_breakage
	[[ $1 != vlan0 ]] || echo "$3" >/run/client-address
	{
		echo "address add $3/24 dev $1"
		routes
	} | ip -batch -
}

client_address()
{
	change_address vlan0 "$(</run/client-address)" "$(</run/client-address)"
}

server_address()
{
	change_address vlan1 "$SERVER_IP" "$SERVER_IP"
}

unused_address()
{
	[[ $(</run/client-address) == "$CLIENT_IP" ]] && echo "$OTHER_CLIENT_IP" || echo "$CLIENT_IP"
}

new_address()
{
	change_address vlan0 "$(</run/client-address)" "$(unused_address)"
}

# Another host takes the client's address, which the client keeps until it is at work
# on a new one.
renumbering()
{
	local old new

	old=$(</run/client-address) new=$(unused_address)
	echo "$new" >/run/client-address
	{
		echo "address add $new/24 dev vlan0"
		routes
		echo "neighbour replace $old dev vlan1 lladdr 02:00:00:00:00:99"
	} | ip -batch -
	await_breakage
	await_writes
	ip -batch - <<-EOF
	address del $old/24 dev vlan0
	neighbour del $old dev vlan1
	EOF
}

restart()
{
	local protocol

	for protocol in "${PROTOCOLS[@]}"; do
		apart "$protocol" "${protocol}_stop"
	done
	await_breakage
	for protocol in "${PROTOCOLS[@]}"; do
		apart "$protocol" "${protocol}_serve" "$SERVER_IP"
	done
}

# count_reconnects CONNECTIONS: tally each protocol that has made new ones since.
count_reconnects()
{
	local protocol

	all_connected "$(connections)" "${PROTOCOLS[@]}"
	all_broken "$1"
	for protocol in "${PROTOCOLS[@]}"; do
		tally "reconnects-of-$protocol" 1
	done
}

# survive FAULT: the case. The seed picks the moment, and netem's victims.
# shellcheck disable=SC2154 # from tap.sh
survive()
{
	local established mended

	RANDOM=$((SEED + tap_count))
	start_workload
	established=$(connections)
	all_connected "$established" "${PROTOCOLS[@]}"
	nap "0.$((RANDOM % 10))"
	"$1"
	mended=$SECONDS
	await_writes
	echo "writes resumed within $((SECONDS - mended + 1)) s"
	nap 1.5
	await_writes
	if [[ " ${MILD_FAULTS[*]} " == *" $1 "* ]]; then
		expect "connections" "$(connections)" = "$established"
	else
		count_reconnects "$established"
	fi
	end_workload
	if [[ $1 == mtu_up ]]; then
		after_mtu_up
		count_reconnects "$established"
	fi
	tally "faults-of-$1" 1
}

# check_fault FAULT
check_fault()
{
	local -A title=(
		[loss]="2% loss"
		[reordering]="2% reordering"
		[short_flap]="a link that is down for a second"
		[long_flap]="a link that is down until the connections break"
		[mtu_down]="an MTU that falls below the path MTU"
		[mtu_up]="an MTU that rises"
		[client_address]="the client's address going and coming back"
		[server_address]="the server's address going and coming back"
		[new_address]="the client's address being replaced"
		[renumbering]="another host taking the client's address"
		[restart]="a restart of the targets"
	)

	check "verified I/O through ${title[$1]}" survive "$1"
}

print_tally()
{
	awk '{ sum[$1] += $2 }
	END {
		for (name in sum) {
			words = name
			gsub(/-/, " ", words)
			print "# " words ": " sum[name]
		}
	}' /run/tally | sort
}

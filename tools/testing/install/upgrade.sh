# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2181
# For "run": from the released packages to these, and then to a newer libibverbs.

RELEASED=5fb987c

install_release()
{
	git -C "$TOP" cat-file -e "$RELEASED" || skip "this clone lacks the release, $RELEASED"
	mkdir -p "$SRV/release/weir"
	git -C "$TOP" archive "$RELEASED" | tar -C "$SRV/release/weir" -x
	hide_second_kernel
	quietly 'cd ../release/weir; make deb; apt install ../weir-dkms_*.deb ../weir-tools_*.deb'
	echo 'usb7 weir7 optional  # stored by the release' >>"$SYSTEM/etc/weir/links.conf"
	cp "$SYSTEM/etc/weir/links.conf" "$DIR"
}

upgrade()
{
	install_packages
	cmp "$DIR/links.conf" "$SYSTEM/etc/weir/links.conf"
	expect "versions in DKMS" "$(inside 'dkms status | cut -d, -f1')" = \
		"weir/$(inside 'pkg-config --modversion libweir')"
	expect "our drivers" "$(inside 'cat /etc/libibverbs.d/weir*')" = "driver weir"
}

# The installed libibverbs, with the number of the next release, in /srv/next. A mirror
# there has its source.
make_next_libibverbs()
{
	quietly 'mkdir -p ../next; cd ../next
		old=$(pkg-config --modversion libibverbs | cut -d. -f3) new=$((old + 1))
		dpkg-repack --generate libibverbs1 libibverbs-dev ibverbs-providers
		sed -i -E "/^(Version|Depends):/s/\b$old\.[0-9]+-/$new.0-/g" */DEBIAN/control
		sed -i -E "/^Version/s/\.$old\./.$new./" */usr/lib/*/pkgconfig/libibverbs.pc
		library=$(echo "$PWD"/*/usr/lib/*/libibverbs.so.1)
		name=$(readlink "$library")
		mv "${library%/*}/$name" "${library%/*}/${name/.$old./.$new.}"
		ln -sf "${name/.$old./.$new.}" "$library"
		for dir in */; do dpkg-deb -Zgzip -b "$dir" .; done

		cp -r /usr/src/rdma-core source
		sed -i "/^set(PACKAGE_VERSION/s/\"$old\./\"$new./" source/CMakeLists.txt
		file=rdma-core_$new.0.orig.tar.gz
		tar -czf "$file" source
		printf "%s\n" "Package: rdma-core" "Format: 3.0 (quilt)" "Directory: ." \
			"Version: $(dpkg-deb -f libibverbs1_*.deb Version)" Checksums-Sha256: \
			" $(sha256sum <"$file" | cut -c-64) $(stat -c %s "$file") $file" >Sources'
}

provider_is()
{
	prints "/rdma-core-$1/" inside 'realpath /usr/lib/*/libibverbs/libweir-*.so'
}

# The container has no network, so its own mirrors do not answer.
upgrade_libibverbs()
{
	local old

	old=$(inside 'pkg-config --modversion libibverbs' | cut -d. -f3)
	make_next_libibverbs
	prints "dpkg-reconfigure weir-provider" inside 'RDMA_CORE_SRC= apt install ../next/*.deb'
	expect "our packages" "$(inside 'dpkg -l "weir-*" | grep -c ^ii')" -eq 3
	provider_is "$old"

	echo 'deb [trusted=yes] file:/srv/next ./' >"$SYSTEM/etc/apt/sources.list.d/next.list"
	quietly 'RDMA_CORE_SRC= dpkg -i ../next/*.deb'
	provider_is $((old + 1))
}

way_upgrade()
{
	check "upgrade: the released packages install" install_release
	[[ -e $DIR/links.conf ]] || return
	check "upgrade: these replace them, and keep links.conf" upgrade
	(($? == 0)) || return
	check "upgrade: a newer libibverbs removes nothing, and the provider follows" \
		upgrade_libibverbs
	check "upgrade: the system boots, with its storage on weir" boot
}

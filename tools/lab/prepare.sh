# Sourced by the scripts that start from a fresh clone: installs what is missing, and builds.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export PYTHONPATH=$root/tools PYTHONDONTWRITEBYTECODE=1

# Adds to the packages that a build and the simulator need. Never name opensm here: its package
# starts a subnet manager on every adapter of the host.
install_packages() {
	local wanted=(gcc libc6-dev meson ninja-build pkg-config python3 libibumad-dev libibmad-dev
		libev-dev libinih-dev libjansson-dev libmicrohttpd-dev libcrypt-dev libcsv-dev
		zlib1g-dev ibsim-utils infiniband-diags "$@")
	local missing=() as_root=() package

	if ! command -v apt-get >/dev/null; then
		echo "This needs your system's form of these Debian packages: ${wanted[*]}" >&2
		return
	fi
	for package in "${wanted[@]}"; do
		[[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ((EUID != 0)); then
		as_root=(sudo)
		if ! command -v sudo >/dev/null; then
			echo "As root, run: apt-get install --no-install-recommends ${missing[*]}" >&2
			exit 1
		fi
	fi
	echo "Installing ${missing[*]}" >&2
	"${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the old package lists" >&2
	quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}" || exit 1
}

# Shows a command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# configure FOLDER [MESON OPTION...]
configure() {
	local again=()

	[[ ! -e $1/build.ninja ]] || again=(--reconfigure)
	quietly meson setup "${again[@]}" "$1" "$root" "${@:2}"
}

# build_programs FOLDER [TARGET...]: builds the two programs, and puts them first on PATH.
build_programs() {
	echo "Building in $1" >&2
	quietly ninja -C "$1" sm/ibsmd tools/ibsmquery "${@:2}" || exit 1
	PATH=$1/sm:$1/tools:$PATH
}

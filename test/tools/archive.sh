# shellcheck shell=bash
# For the scripts that download from Debian: an apt with lists of its own, which uses this machine's
# archive and installs nothing.
cache=${GUEST_CACHE:-${TMPDIR:-/tmp}/ktrace-guest}

private_apt() { "apt-$1" -c "$lists/conf" "${@:2}"; }

list_suite() { # SUITE
	local archive label=debian
	[[ $1 != *-security ]] || label=debian-security
	# shellcheck disable=SC2016 # apt's own field
	archive=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 "/$label/\$") || return 0
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive $1 main"
}

# Packages leave the archive as they are superseded, so the lists are kept for a day.
update_lists() { # FOLDER ARCHITECTURE SUITE...
	local suite
	lists=$1
	[ -z "$(find "$lists/updated" -mtime 0 2>/dev/null)" ] || return 0
	mkdir -p "$lists"/{lists/partial,archives/partial,none}
	: >"$lists/status"
	for suite in "${@:3}"; do list_suite "$suite"; done >"$lists/sources.list"
	cat >"$lists/conf" <<-CONF
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Architectures;
		APT { Architecture "$2"; Architectures { "$2"; }; Sandbox::User "$(id -un)"; };
		Dir::Etc { SourceList "$lists/sources.list"; SourceParts "$lists/none"; };
		Dir::State "$lists";
		Dir::State::status "$lists/status";
		Dir::Cache "$lists";
	CONF
	# A suite that is gone takes only its own packages with it.
	private_apt get update -qq || true
	touch "$lists/updated"
}

# Unless the cache has NAME, FILL makes it as ./root of an empty folder. Prints its path.
obtain() { # NAME FILL
	mkdir -p "$cache"
	[ -d "$cache/$1" ] || { exec 8>"$cache/fetching" && flock 8; }
	if [ ! -d "$cache/$1" ]; then
		tree=$(mktemp -d -p "$cache")
		trap 'rm -rf "$tree"' EXIT
		cd "$tree" || exit
		"$2" >&2
		mv root "$cache/$1"
	fi
	echo "$cache/$1"
}

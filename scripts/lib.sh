# shellcheck shell=bash
# The set-up that the scripts share. Sourcing it moves to the checkout; each step is skipped once it is done.
#
#   set_up_python [EXTRAS]   .venv with mailchute, first on PATH. Needs root only for a missing libmagic or Python.
#   set_up_stack EXTRAS      that, and all that the package `stack` runs. EXTRAS includes test. Needs root.
#   install_debian PACKAGE...

set -euo pipefail
umask 022 # Postfix's pipe user reads what is installed
cd "$(dirname "${BASH_SOURCE[0]}")/.."
VENV=$PWD/.venv

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        has sudo || fail "This step needs root, and sudo is not installed. Run the script as root."
        sudo "$@"
    fi
}

install_debian() {
    local package missing=()
    has dpkg-query || {
        say "This is not Debian, so these or their like must be installed already: $*"
        return
    }
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing Debian packages, without starting their services: ${missing[*]}"
    as_root bash -euc "$(declare -f apt_install_quietly); apt_install_quietly ${missing[*]}" >&2 ||
        fail "apt-get could not install ${missing[*]}. Its reason is above."
}

# Runs as root, in a shell of its own.
apt_install_quietly() {
    export DEBIAN_FRONTEND=noninteractive
    if [[ ! -e /usr/sbin/policy-rc.d ]]; then # invoke-rc.d(8) asks it before starting anything
        trap 'rm -f /usr/sbin/policy-rc.d' EXIT
        printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
        chmod 755 /usr/sbin/policy-rc.d
    fi
    if [[ " $* " == *" postfix "* ]]; then
        debconf-set-selections <<<'postfix postfix/main_mailer_type select No configuration'
    fi
    apt-get -qq update
    # --no-remove: Postfix would otherwise replace another mail server.
    apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends --no-remove "$@" >/dev/null
    for package; do
        case $package in postfix | postgresql | rabbitmq-server | redis-server)
            systemctl --quiet disable "$package" 2>/dev/null || true # nor at the next boot
            ;;
        esac
    done
}

# The system's comes first: other users can run it, unlike one below a private home folder.
find_python() {
    local python
    for python in /usr/bin/python3 python3 python3.{11..14}; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

create_venv() {
    "$VENV/bin/python" -c 'import pip' 2>/dev/null && return
    local python
    find_python >/dev/null || install_debian python3-venv
    python=$(find_python) || fail "mailchute needs Python 3.11 or later, with its venv module."
    say "Creating .venv from $python"
    "$python" -m venv --clear "$VENV"
}

set_up_python() {
    local target=.${1:+[$1]} stamp=$VENV/installed wanted
    create_venv
    export PATH=$VENV/bin:$PATH
    python -c 'import ctypes.util, sys; sys.exit(not ctypes.util.find_library("magic"))' || install_debian libmagic1
    wanted=$(cat setup.cfg pyproject.toml constraints.txt - <<<"$PWD" | cksum)
    grep -qsxF "$wanted $target" "$stamp" && return
    say "Installing mailchute${target#.} and its pinned packages into .venv"
    python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e "$target" >&2
    # Earlier extras stay installed, and count for as long as the pins are the same.
    printf '%s\n' "$(grep -sF "$wanted " "$stamp")" "$wanted ." "$wanted $target" >"$stamp"
}

set_up_s3() {
    if ! has minio && [[ ! -x $VENV/minio/bin/minio ]] && has micromamba; then
        say "Installing MinIO from conda-forge into .venv/minio"
        micromamba create --quiet -y -p "$VENV/minio" -c conda-forge minio-server >&2 || say "That failed."
    fi
    if has minio || [[ -x $VENV/minio/bin/minio ]]; then
        say "S3 is MinIO"
    else
        say "S3 is moto's server, which forgets everything when it stops. With minio or micromamba on PATH it is MinIO."
    fi
}

set_up_stack() {
    install_debian python3-venv libmagic1 postfix postgresql rabbitmq-server redis-server
    set_up_python "$1"
    set_up_s3
    ((EUID == 0)) || say "Postfix starts as root, through sudo"
    as_root true
}

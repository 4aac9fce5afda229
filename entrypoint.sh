#!/bin/bash
# The image's entrypoint, and also its `mailchute` command.
#
#   mta                    Postfix and the resident handler. Starts as root, and ends when either of them does.
#   worker, web, migrate   as the commands of those names
#   anything else          is passed to the mailchute command
#
# Only Postfix and this script stay root. Besides the settings, `mta` reads POSTCONF_name=value as a line of main.cf.
set -euo pipefail
umask 022

readonly MAILCHUTE=/opt/mailchute/bin/mailchute
readonly TLS_DIR=/etc/postfix/tls
readonly STATE=/run/mailchute-mta # root's, so that no other user can put a link where root writes
readonly CERTIFICATE_CHECK_SECONDS=${CERTIFICATE_CHECK_SECONDS:-30}
# Nobody can make this folder, so no command can fall back on embedded stores in it.
export HOME=/nonexistent

unprivileged=()
((EUID)) || unprivileged=(setpriv --reuid=mailchute --regid=mailchute --clear-groups)

say() { printf 'entrypoint: %s\n' "$*"; }

fail() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

setting() { sed -nE "s/^$1 = \"?([^\"]*)\"?$/\1/p" <<<"$settings"; }

check_settings() {
    settings=$("$MAILCHUTE" config)
    [[ $(setting data_dir)$(setting database_url) ]] ||
        fail "No stores are set. Set MAILCHUTE_DATABASE_URL, MAILCHUTE_AMQP_URL, MAILCHUTE_S3_RAW_BUCKET and" \
            "MAILCHUTE_S3_DOCUMENT_BUCKET, or mount a volume and set MAILCHUTE_DATA_DIR to it."
    check_data_folder "$(setting data_dir)"
}

check_data_folder() {
    [[ $1 ]] || return 0
    claim_if_new "$1"
    if ! "${unprivileged[@]}" mkdir -p "$1" 2>/dev/null || ! "${unprivileged[@]}" test -w "$1"; then
        fail "mailchute cannot write to its data folder, $1." \
            "Mount it writable, and run \`chown $((EUID ? EUID : 10001)) -R\` on it."
    fi
}

claim_if_new() {
    if ((EUID == 0)) && [[ $1 && -z $(find "$1" -mindepth 1 -maxdepth 1 ! -name lost+found 2>/dev/null) ]]; then
        install -d -o mailchute -g mailchute -m 0700 "$1"
    fi
}

# The settings' own files, else cert-manager's, else certbot's.
find_certificate() {
    certificate=$(setting tls_certificate) key=$(setting tls_key)
    if [[ $certificate ]]; then
        key=${key:-$certificate}
    elif [[ -e $TLS_DIR/fullchain.pem ]]; then
        certificate=$TLS_DIR/fullchain.pem key=${key:-$TLS_DIR/privkey.pem}
    else
        certificate=$TLS_DIR/tls.crt key=${key:-$TLS_DIR/tls.key}
    fi
}

certificate_version() { cat "$certificate" "$key" 2>/dev/null | cksum || true; }

# Postfix gets a checked copy, and so never sees a renewal that is half done.
take_certificate() {
    install -m 0600 "$key" $STATE/new.key && openssl crl2pkcs7 -nocrl -certfile "$certificate" |
        openssl pkcs7 -print_certs -out $STATE/new.crt &&
        [[ $(openssl x509 -in $STATE/new.crt -noout -pubkey || echo none) == \
            "$(openssl pkey -in $STATE/new.key -passin pass: -pubout)" ]] || return
    mv $STATE/new.key $STATE/tls.key && mv $STATE/new.crt $STATE/tls.crt
    export MAILCHUTE_TLS_CERTIFICATE=$STATE/tls.crt MAILCHUTE_TLS_KEY=$STATE/tls.key
    say "STARTTLS uses $certificate, $(openssl x509 -in $STATE/tls.crt -noout -enddate)"
} 2>/dev/null

set_up_tls() {
    find_certificate
    seen=$(certificate_version)
    if [[ -e $certificate || -L $certificate || -e $key || $(setting tls_certificate) ]]; then
        take_certificate || fail "$certificate and $key are not a PEM certificate and its unencrypted key." \
            "Check that both exist and belong together, and that no link leads out of the mounted folder."
    elif [[ $(setting require_tls) == true ]]; then
        fail "MAILCHUTE_REQUIRE_TLS is set, but there is no certificate. Mount tls.crt and tls.key in $TLS_DIR."
    else
        say "STARTTLS is off until $TLS_DIR holds tls.crt and tls.key"
    fi
}

follow_certificate() {
    local version
    find_certificate
    version=$(certificate_version)
    [[ $version != "$seen" ]] || return 0
    seen=$version
    if take_certificate; then
        grep -q '^tls_certificate ' $STATE/config.toml || configure_postfix
        postfix reload || true # it refuses while Postfix is still starting
    else
        say "$certificate and $key are not a certificate and its key, so STARTTLS stays as it was"
    fi
}

# Postfix strips the pipe command's environment, so the settings travel in a file.
configure_postfix() {
    local name
    "$MAILCHUTE" config --write $STATE/config.toml >/dev/null
    chgrp mailchute $STATE/config.toml # to read, but not to change what root then acts on
    chmod 0640 $STATE/config.toml
    export MAILCHUTE_CONFIG=$STATE/config.toml
    "$MAILCHUTE" postfix config /etc/postfix >/dev/null
    for name in "${!POSTCONF_@}"; do
        backdate_postfix_files
        postconf -e "${name#POSTCONF_}=${!name}"
    done
    backdate_postfix_files
}

# Every Postfix program waits while these files are less than two seconds old.
backdate_postfix_files() { touch -d '-10 seconds' /etc/postfix/{main,master}.cf; }

start_handler() {
    local sockets
    sockets=$(setting socket_dir)
    install -d -o mailchute -g postfix -m 2750 "$sockets"
    rm -f "$sockets/lookup.sock"
    "${unprivileged[@]}" "$MAILCHUTE" handler &
    handler=$!
    until [[ -S $sockets/lookup.sock ]]; do
        kill -0 "$handler" 2>/dev/null || fail "The handler did not start. Its reason is above."
        sleep 0.1
    done
}

# Postfix goes first: what it has not handed over stays in its queue.
stop_children() {
    trap '' TERM INT
    while kill -0 "$master" 2>/dev/null; do
        postfix stop 2>/dev/null || sleep 0.2 # it refuses while Postfix is still starting
    done
    kill "$handler" "$timer" 2>/dev/null || true
    wait
}

watch_children() {
    while kill -0 "$handler" 2>/dev/null && kill -0 "$master" 2>/dev/null; do
        follow_certificate
        sleep "$CERTIFICATE_CHECK_SECONDS" &
        timer=$!
        wait -n || true
    done
    kill -0 "$handler" 2>/dev/null || fail "The handler has ended, so Postfix stops too."
    fail "Postfix has ended, so the handler stops too."
}

run_mta() {
    ((EUID == 0)) || fail "Postfix starts as root, and then drops its rights. Run the mta role as root."
    handler='' master='' timer=''
    trap 'exit 0' TERM INT
    trap stop_children EXIT
    check_settings
    [[ $(setting pipe_user) == mailchute ]] || fail "The image handles mail as mailchute. Unset MAILCHUTE_PIPE_USER."
    install -d $STATE
    set_up_tls
    configure_postfix
    start_handler
    # After a crash, Postfix's check of its queue has something to log, and fails the start if its user may not.
    chmod a+w /dev/stdout || say "Postfix's user may be unable to log, which can stop it from starting after a crash"
    postfix start-fg &
    master=$!
    watch_children
}

[[ ${1-} != mailchute ]] || shift
# In a running mta, `doctor` and `status` should see what Postfix was given.
[[ ${1-} == mta || ! -r $STATE/config.toml ]] || export MAILCHUTE_CONFIG=$STATE/config.toml
role=${1-}
for argument; do
    case $argument in
    -h | --help | --config | --config=*) # help needs no stores, and check_settings would not see that file
        [[ $1 == mta ]] || role=''
        ;;
    esac
done
case $role in
mta)
    (($# == 1)) || fail "The mta role takes no arguments. Use MAILCHUTE_* variables, or MAILCHUTE_CONFIG for a file."
    exec 2>&1
    run_mta
    ;;
worker | web | migrate | handler | serve)
    exec 2>&1
    check_settings
    ;;
# `deliver` reports its own faults, in the exit status that keeps the mail.
'' | -* | inspect | config | postfix | deliver) claim_if_new "${MAILCHUTE_DATA_DIR-}" ;;
*) check_settings ;;
esac
exec "${unprivileged[@]}" "$MAILCHUTE" "$@"

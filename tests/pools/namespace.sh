#!/usr/bin/env bash
# What the scripts that start a batch system share.

# Tries a command for up to a minute.
wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2 && return 1; }
    sleep 0.1
  done
}

# Kills, each by its id, the other processes in our network namespace: we started them all. Fails if
# there were any, since one may have forked meanwhile.
namespace_is_swept() {
  local process swept=0
  for process in /proc/[0-9]*; do
    [[ $process != "/proc/$$" && $process/ns/net -ef /proc/$$/ns/net ]] || continue
    kill -KILL "${process#/proc/}" 2>/dev/null || true
    swept=1
  done
  return "$swept"
}

leave_private_network() {
  local deadline=$((SECONDS + 60))
  until namespace_is_swept || ((SECONDS > deadline)); do :; done 2>/dev/null
  rm -rf --one-file-system "$work"
}

# Starts the calling script again, on a host named localhost that has nothing but loopback. There it
# returns with $work, a folder that goes with all processes when the script ends.
enter_private_network() {
  [[ ${PRIVATE_NETWORK_OF:-} == "$$" ]] || PRIVATE_NETWORK_OF=$$ exec unshare --net --uts --mount "$0" "$@"
  [[ ! /proc/$$/ns/net -ef /proc/$PPID/ns/net ]] || exit 1 # The sweep must never meet the host.
  umask 022
  work=$(mktemp -d)
  chmod 755 "$work"
  trap leave_private_network EXIT
  # In case the script is killed outright.
  # shellcheck disable=SC2016 # That shell expands them.
  work=$work setsid --fork bash -c 'source "$0"; tail --pid "$1" -f /dev/null; leave_private_network' \
    "${BASH_SOURCE[0]}" $$ </dev/null &>/dev/null
  hostname localhost
  ip link set lo up
  # With 127.0.0.1 alone, getaddrinfo's AI_ADDRCONFIG finds no address at all.
  ip address add 127.0.0.2/8 dev lo
}

# In the background, so that a signal ends the script at once.
run_command() {
  env --default-signal=INT,QUIT "$@" <&0 &
  wait $!
}

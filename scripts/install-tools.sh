#!/bin/sh
# Install those of the named programs that are missing. Each is PROGRAM, or PROGRAM:DEBIAN_PACKAGE.
set -u

missing=
for tool; do
  command -v "${tool%:*}" >/dev/null || missing="$missing ${tool#*:}"
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
if command -v apt-get >/dev/null && $as_root apt-get update -qq &&
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing; then
  exit 0
fi

cat >&2 <<END
Could not install:$missing
Install them yourself, then run make again. These are Debian's names; others may differ a little.
  Debian, Ubuntu   sudo apt-get install$missing
  Fedora           sudo dnf install$missing
  macOS            brew install$(echo "$missing" | sed 's/iverilog/icarus-verilog/')
END
exit 1

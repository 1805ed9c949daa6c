# shellcheck shell=bash
# What the scripts share. Everything here writes to stderr only, and does nothing where nothing is stale.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { echo "triroute: $*" >&2; }
die() {
  say "$*"
  exit 2
}

# packages_for PURPOSE...: their entries in packages.txt, where a|b means either package.
packages_for() {
  local purpose entry
  while read -r purpose entry; do
    if [[ " $* " == *" $purpose "* ]]; then echo "$entry"; fi
  done <"$root/scripts/packages.txt" | sort -u
}

missing_packages() {
  local installed entry
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n')$'\n'
  for entry in $(packages_for "$@"); do
    [[ $'\n'$installed == *$'\n'"installed ${entry%|*}"$'\n'* || $'\n'$installed == *$'\n'"installed ${entry#*|}"$'\n'* ]] ||
      echo "$entry"
  done
}

# install_packages PURPOSE...
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    [[ -d $root/build ]] || say "this is not Debian or Ubuntu: install the counterparts of $(packages_for "$@" | xargs)"
    return
  fi
  local missing
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]})); then apt_satisfy "${missing[@]}"; fi
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# apt_satisfy ENTRY...
apt_satisfy() {
  local missing=("$@")
  say "installing ${missing[*]}"
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "sudo is absent; install those packages as root, then run this again"
  local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  local satisfy=("${apt[@]}" satisfy --yes --no-remove --no-install-recommends "${missing[@]}")
  # The package lists are fetched only where they prove absent or out of date.
  if ! { apt-get satisfy --simulate "${missing[@]}" &>/dev/null && "${satisfy[@]}" </dev/null >&2; }; then
    "${apt[@]}" update </dev/null >&2 || say "not every package list could be fetched; trying with the rest"
    "${satisfy[@]}" </dev/null >&2 || die "cannot install ${missing[*]}; apt's reason is above"
  fi
}

install_python() {
  local wanted=$root/scripts/requirements.txt
  if cmp --silent "$wanted" "$venv/requirements.txt"; then return; fi
  say "installing Python packages in $venv"
  python3 -m venv "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$wanted" >&2
  cp "$wanted" "$venv/requirements.txt"
}

# configure FOLDER [NAME=VALUE...]: CMake settings that are not named keep their values.
configure() {
  local folder=$1 setting options=()
  shift
  if [[ ! -f $folder/build.ninja ]] || ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$folder/CMakeCache.txt"; then
    options=(--fresh -G Ninja "${@/#/-D}")
    if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  else
    for setting; do
      grep -qxE "${setting%%=*}:[A-Z]+=${setting#*=}" "$folder/CMakeCache.txt" || options+=("-D$setting")
    done
  fi
  if ((${#options[@]})); then cmake -S "$root" -B "$folder" --log-level=WARNING "${options[@]}" >&2; fi
}

# build FOLDER TARGET [NAME=VALUE...]
build() (
  local folder=$1 target=$2
  shift 2
  mkdir -p "$folder"
  exec 9>"$folder/.lock"
  flock 9
  configure "$folder" "$@"
  # Ninja has no way to show progress only where there is work to do.
  ninja -C "$folder" -j "$(nproc)" "$target" </dev/null |
    sed --unbuffered -E '/^ninja: (Entering|no work)|Re-checking globbed/d' >&2
)

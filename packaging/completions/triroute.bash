# shellcheck shell=bash
# triroute itself says what may come next: see app/describe.hpp.
_triroute() {
  local offer
  offer=$("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
  COMPREPLY=()
  case $offer in
    :files) compopt -o default ;;
    :folders) compopt -o dirnames ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$2") ;;
  esac
}
complete -F _triroute triroute

# shellcheck shell=bash
# Completes hawser and hawser-server from their own --help, so that it cannot go out of date.
_hawser() {
  local subcommands word words
  subcommands=$("$1" --help | sed -n '/^Subcommands/,$s/^  \([a-z]\+\) .*/\1/p')
  words=$subcommands
  local subcommand=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -n $word ]] && grep -qxF -- "$word" <<<"$subcommands"; then
      subcommand=("$word") words=
      break
    fi
  done
  if [[ $2 == -* ]]; then
    words=$({ "$1" --help && "$1" "${subcommand[@]}" --help; } |
      sed -n 's/^  \(-[^ ]*\).*/\1/p' | grep -oE -- '--[a-z-]+' | sort -u)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o default -F _hawser hawser hawser-server

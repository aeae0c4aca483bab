# shellcheck shell=sh
# Keeps mcpgate's launchers first on PATH. `mcpgate setup CLIENT --launcher --undo` removes this file.
_mcpgate_path() {
  set -- "$?" "$HOME/@LAUNCHERS@" ":${PATH-}:"
  case $3 in ":$2:"*) return "$1" ;; esac
  while [ "${3#*":$2:"}" != "$3" ]; do
    set -- "$1" "$2" "${3%%":$2:"*}:${3#*":$2:"}"
  done
  [ "$3" != :: ] || set -- "$1" "$2" :
  export PATH="$2${3%:}"
  return "$1"
}
_mcpgate_path || :

# A later line, or a command such as `nvm use`, can put another folder first.
case $- in *i*)
  if [ -n "${ZSH_VERSION-}" ]; then
    autoload -Uz add-zsh-hook && add-zsh-hook preexec _mcpgate_path
  elif [ -n "${BASH_VERSION-}" ]; then
    case ${PROMPT_COMMAND-} in
      *_mcpgate_path*) ;;
      *) PROMPT_COMMAND="${PROMPT_COMMAND:+$PROMPT_COMMAND
}_mcpgate_path" ;;
    esac
  fi
esac

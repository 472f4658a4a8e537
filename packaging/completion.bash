# shellcheck shell=bash
# Bash completion for deckhand. CMake fills in the solvers, and
# validation/tests/cli/test_installation.py keeps it in step with the program.

_deckhand_options() {
  local batch="--output --set --backend --threads --ranks --jobs --strict --force"
  case $1 in
  "") echo --version ;;
  run | check) echo "$batch --device" ;;
  submit) echo "$batch --nodes --dry-run" ;;
  reproduce) echo "$batch --device --quick" ;;
  converge) echo "$batch --device --finest" ;;
  report) echo --against ;;
  validate) echo --threads ;;
  diff) echo --tolerance ;;
  export) echo --array --frame --type ;;
  explain) echo --markdown ;;
  esac
  echo --help
}

_deckhand_words() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

# usage: _deckhand_paths START [PATTERN]
# Folders, and the files that match.
_deckhand_paths() {
  compopt -o filenames 2>/dev/null # fails outside a real completion
  mapfile -t COMPREPLY < <(
    compgen -d -- "$1"
    [[ ! ${2:-} ]] || compgen -f -X "!$2" -- "$1"
  )
}

_deckhand() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=
  ((COMP_CWORD < 2)) || command=${COMP_WORDS[1]}
  # Bash splits --option=value into three words.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  COMPREPLY=()

  case $previous in
  --backend) _deckhand_words "auto gpu cpu reference" "$word" ;;
  --finest) _deckhand_words "1 2 4" "$word" ;;
  -o | --output | --against) _deckhand_paths "$word" ;;
  --type) _deckhand_words "float32 float64 uint8 int16 uint16 int24 int32 int64" "$word" ;;
  --array | --frame | --set | --threads | --device | --ranks | --nodes | --jobs | --tolerance) ;;
  *) _deckhand_operand "$program" "$command" "$word" ;;
  esac
}

_deckhand_operand() {
  local program=$1 command=$2 word=$3
  if [[ $word == -* ]]; then
    _deckhand_words "$(_deckhand_options "$command")" "$word"
    return
  fi
  case $command in
  "") _deckhand_words "init run check status report submit reproduce converge validate diff export explain devices" "$word" ;;
  init | explain)
    ((COMP_CWORD > 2)) || _deckhand_words "@solver_words@" "$word"
    ;;
  reproduce) _deckhand_words "all $("$program" reproduce 2>/dev/null | sed '1d; $d; s/ .*//')" "$word" ;;
  run | check | submit | converge) _deckhand_paths "$word" '*.cfg' ;;
  validate | diff | export) _deckhand_paths "$word" '*.h5' ;;
  status | report) _deckhand_paths "$word" ;;
  esac
}

complete -F _deckhand deckhand

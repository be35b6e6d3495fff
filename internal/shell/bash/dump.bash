# Prints the state as one record, of the kind that $1 names. No text in bash holds
# a NUL, so a NUL and a letter start each field. dump.go reads it.
__pinfold_dump() {
  \builtin unset -f __pinfold_dump;
  \builtin printf '\0%s' "$1" "o$__pinfold_set" "s$__pinfold_shopt";
  # Bash 3.2 has no BASHOPTS.
  [[ $__pinfold_shopt ]] || \builtin shopt -s;
  # These two are about to change.
  \builtin printf '\0w';
  \builtin declare -p LC_ALL POSIXLY_CORRECT;
  [[ ! ${POSIXLY_CORRECT+set} ]] || \builtin set +o posix;
  \builtin printf '\0v';
  # In GBK or Big5 a character can end in a backslash, which bash leaves unquoted.
  if [[ $BASH_VERSINFO != 3 ]]; then
    LC_ALL=C \builtin declare -p;
  else
    # Without names, bash 3.2 leaves out the attributes.
    LC_ALL=C \builtin eval '\builtin declare -p' '"${!'{{A..Z},{a..z},_}'@}"';
  fi;
  \builtin local IFS=' ';
  \builtin printf '\0f';
  \builtin declare -f;
  \builtin printf '\0a';
  \builtin alias -p;
  \builtin printf '\0u';
  \builtin umask;
  \builtin printf '\0k%s' "${DIRSTACK[@]}";
  \builtin printf '\0%s' "${__pinfold_unsettled[@]}" d;
  @PRINT_DIRECTORY@ || \builtin printf '%s\n' "${PWD-}";
  \builtin printf '\0.';
};

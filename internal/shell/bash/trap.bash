# Stands in for the builtin, so that a command's EXIT trap joins ours and doesn't
# replace it. __pinfold_traps has the command's own actions for EXIT and ERR.
trap() {
  {
    \builtin local __pinfold_flags=${-//[^aeux]/} __pinfold_status=0 __pinfold_action=- __pinfold_name __pinfold_slot;
    \builtin set +aeux;
  } 2>/dev/null;
  if [[ $# == 0 || $1 == -p ]]; then
    \builtin shift;
    [[ $1 != -- ]] || \builtin shift;
    [[ $# != 0 ]] || \builtin set -- EXIT {1..31} ERR;
    for __pinfold_name; do
      case $__pinfold_name in
        0 | [Ee][Xx][Ii][Tt]) __pinfold_slot=0 __pinfold_name=EXIT;;
        [Ee][Rr][Rr]) __pinfold_slot=1 __pinfold_name=ERR;;
        *) \builtin trap -p -- "$__pinfold_name" || __pinfold_status=$?; \builtin continue;;
      esac;
      __pinfold_action="'\\''";
      [[ ${__pinfold_traps[__pinfold_slot]--} == - ]] ||
        \builtin printf "trap -- '%s' %s\n" "${__pinfold_traps[__pinfold_slot]//\'/$__pinfold_action}" "$__pinfold_name";
    done;
  elif [[ $1 == -[!-]* ]]; then
    \builtin trap "$@" || __pinfold_status=$?;
  elif [[ "$2 $3 $4 $5" == *[Dd][Ee][Bb][Uu][Gg]* || "$2 $3 $4 $5" == *[Rr][Ee][Tt][Uu][Rr][Nn]* ]]; then
    # These would fire in here, and no function can reset them for its caller. So
    # they are set as this one returns, and the builtin takes over.
    \builtin unset -f trap;
    \builtin printf -v __pinfold_action ' %q' "$@";
    \builtin trap "{ \\builtin trap - RETURN; \\builtin trap$__pinfold_action; } 2>/dev/null" RETURN;
  else
    \builtin trap "$@" || __pinfold_status=$?;
    [[ $1 != -- ]] || \builtin shift;
    [[ $# -lt 2 || ( $1 && $1 != *[!0-9]* ) ]] || { __pinfold_action=$1; \builtin shift; };
    for __pinfold_name; do
      case $__pinfold_name in
        0 | [Ee][Xx][Ii][Tt])
          __pinfold_traps[0]=$__pinfold_action;
          if [[ $BASH_SUBSHELL != 0 ]]; then
            \builtin :;
          elif [[ $__pinfold_action == - ]]; then
            \builtin trap -- @SAVE@ EXIT;
          else
            # The first save counts if the command's trap exits.
            \builtin trap -- @SAVE_A_COPY@$'\n'"$__pinfold_action"$'\n\n'@SAVE@ EXIT;
          fi;;
        [Ee][Rr][Rr])
          __pinfold_traps[1]=$__pinfold_action;
          # The caller's would come back at the return, unless there is another.
          [[ $__pinfold_action != - ]] || \builtin trap '' ERR;;
      esac;
    done;
  fi;
  { \builtin set "-$__pinfold_flags"; \builtin return "$__pinfold_status"; } 2>/dev/null;
}

# A child that is signalled just after its fork runs its parent's EXIT trap.
if [[ ${BASHPID-$$} == "$$" || ${__pinfold_copy-} ]]; then
  # An exit in a function may run the trap among that function's locals. So mark
  # each global, and unset what hides it, which takes bash 4.4. A name that can't
  # be settled is reported, and keeps the value that it had before the command.
  __pinfold_unsettled=();
  if [[ ${FUNCNAME-} && ${BASH_VERSINFO[0]}${BASH_VERSINFO[1]} -ge 44 ]]; then
    \builtin shopt -u localvar_unset nocasematch;
    # Not [[ ]], in which bash 3.2 can't even parse -R.
    __pinfold_uncover() {
      \builtin test -R "$1" || \builtin declare -gt "$1";
      for __pinfold_frame in "${FUNCNAME[@]}" "${FUNCNAME[@]}"; do
        ! \builtin test -R "$1" || \builtin break;
        [[ ${!1@a} != *t* ]] || \builtin return 0;
        \builtin unset -v "$1";
      done;
      __pinfold_unsettled+=("l$1");
    };
    # Only a deeper function's unset uncovers, and bash 4 may count the depth from 0 again.
    __pinfold_descend() {
      if [[ $1 -gt 0 ]]; then
        __pinfold_descend "$(($1 - 1))";
      else
        \builtin eval 'for __pinfold_name in' '"${!'{{A..Z},{a..z},_}'@}"' '; do
          [[ $__pinfold_name == __pinfold* || $__pinfold_name == FUNCNAME ]] || __pinfold_uncover "$__pinfold_name"; done';
      fi;
    };
    __pinfold_descend "${#FUNCNAME[@]}";
  fi;
  @DUMP@
  @DELIVER_END@;
fi 2>/dev/null

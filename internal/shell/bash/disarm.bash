# Undoes whatever a command has done that would get in the way of the dump.
{
  __pinfold_set=$SHELLOPTS${__pinfold_verbose+:verbose} __pinfold_shopt=${BASHOPTS-};
  # In POSIX mode no function can stand in for unset, and no alias for a reserved word.
  [[ ${POSIXLY_CORRECT+set} ]] || POSIXLY_CORRECT=__pinfold;
  \unset -f builtin;
  \builtin : || \enable builtin :;
  \builtin enable alias break declare eval exit printf pwd return set shopt test trap umask unset;
  \builtin set +aekuvx -B;
  \builtin trap - DEBUG ERR RETURN CHLD;
  \builtin unset -v BASH_EXECUTION_STRING FUNCNEST;
  # The offset is 0, and moves the trace to this group's stderr.
} >/dev/null 2>/dev/null${BASH_XTRACEFD:+${-:0:BASH_XTRACEFD=2,0}} || \builtin :

# Source this to put the module trees that this CPU can run on MODULEPATH, the best first. ebb writes it; do not edit.
# init.sh makes the choice and prints the commands. Only a variable carries any path unharmed into backquotes.
setenv _ebb_for_csh @SCRIPT@
eval 'unsetenv _ebb_for_csh _ebb_after_restore;' "`/bin/sh -c '. "\"\$"_ebb_for_csh"\""'`"

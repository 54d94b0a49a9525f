# shellcheck shell=sh disable=SC2317,SC3013
# Source this to put the module trees that this node can run on MODULEPATH, the best first. ebb writes it; do not edit.
# Modules that were loaded for another CPU, as in a batch job, are swapped for this one's.

# The folders of a tree that users start from, if the naming scheme has others than its top or Core.
_ebb_tops=@TOPS@

# Calls `$1 TARGET FOLDER FEATURE...` for each tree, the best first.
_ebb_trees() {
    : # @TREES@
}

# Adds a tree that this CPU runs to _ebb_usable, and the folder that users start from to _ebb_stack.
_ebb_consider() {
    _ebb_name=$1 _ebb_folder=$2
    shift 2
    [ -d "$_ebb_folder" ] || return 0
    case $_ebb_name in *+*) _ebb_has_gpu "${_ebb_name#*+cc}" || return 0 ;; esac
    for _ebb_word in "$@"; do
        case " $_ebb_flags " in *" $_ebb_word "*) ;; *)
            _ebb_why="$_ebb_why; $_ebb_name needs $_ebb_word"
            return 0
            ;;
        esac
    done
    _ebb_target=${_ebb_target:-$_ebb_name} _ebb_usable=$_ebb_usable$_ebb_folder:
    _ebb_rest=$_ebb_tops
    while [ -n "$_ebb_rest" ]; do
        _ebb_word=${_ebb_rest%% *} _ebb_rest=${_ebb_rest#"$_ebb_word"}
        _ebb_stack=$_ebb_stack$_ebb_folder/$_ebb_word: _ebb_rest=${_ebb_rest# }
        [ -n "$_ebb_rest" ] || return 0
    done
    # A hierarchy starts from Core, even in a tree that has nothing there: compilers open their folder beside it.
    for _ebb_word in Core Compiler MPI Toolchain; do
        if [ -d "$_ebb_folder/$_ebb_word" ]; then _ebb_folder=$_ebb_folder/Core && break; fi
    done
    _ebb_stack=$_ebb_stack$_ebb_folder:
}

# Whether every GPU here runs what was built for $1, such as 80. Where there is none, INIT_ACCEL=cc80 stands in.
_ebb_has_gpu() {
    if [ -z "$_ebb_gpus" ]; then
        # A driver may hang, and one failed card makes the command fail although the others answer.
        if command -v nvidia-smi >/dev/null; then
            _ebb_gpus=$(timeout 20 nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
                sed -n 's/^\([0-9]*\)\.\([0-9]\)$/\1\2/p' | tr '\n' ' ') || :
        fi
        case $_ebb_gpus:${INIT_ACCEL-} in
        :cc[1-9][0-9] | :cc1[0-9][0-9]) _ebb_gpus="${INIT_ACCEL#cc} " ;;
        :?*) _ebb_fail "INIT_ACCEL=$INIT_ACCEL is no GPU; write it like cc80" ;;
        esac
        _ebb_gpus=${_ebb_gpus:-0 }
    fi
    _ebb_rest=$_ebb_gpus
    while [ -n "$_ebb_rest" ]; do
        _ebb_word=${_ebb_rest%% *} _ebb_rest=${_ebb_rest#* }
        [ "$_ebb_word" = "$1" ] || { [ "$1" -lt 90 ] && [ "${_ebb_word%?}" = "${1%?}" ] && [ "$_ebb_word" -gt "$1" ]; } || return 1
    done
}

_ebb_is_top() {
    case " Core $_ebb_tops " in *" ${1#/} "*) ;; *) return 1 ;; esac
}

# Whether the path $1 lies in a tree. Sets _ebb_tree to that tree, and _ebb_inside to the rest of the path.
_ebb_locate() {
    _ebb_item=$1 _ebb_tree=''
    _ebb_trees _ebb_match
    [ -n "$_ebb_tree" ]
}

_ebb_match() {
    case $_ebb_item/ in
    "$2"/*) _ebb_tree=$2 _ebb_inside=${_ebb_item#"$2"} ;;
    */"$1"/modules/all/*)
        # The same tree may have been reached through a link.
        _ebb_word=${_ebb_item#*/"$1"/modules/all}
        if [ "${_ebb_item%"$_ebb_word"}" -ef "$2" ]; then _ebb_tree=$2 _ebb_inside=$_ebb_word; fi
        ;;
    esac
}

_ebb_is_usable() {
    case :$_ebb_usable in *:"$1":*) ;; *) false ;; esac
}

# Going through many loaded modules is slow, so _ebb_files stays empty unless they are to be swapped.
_ebb_notice() {
    if [ "$_ebb_inherited" != "$_ebb_stack" ] || ! _ebb_is_usable "$2"; then
        case :${_LMFILES_-} in *:"$2"/* | */"$1"/modules/all/*) _ebb_files=$_LMFILES_ ;; esac
    fi
}

# Sets _ebb_path to MODULEPATH with the stack in the place of the trees that it had, which go to _ebb_inherited.
_ebb_restack() {
    _ebb_path='' _ebb_inherited='' _ebb_rest=${MODULEPATH-}:
    while [ -n "$_ebb_rest" ]; do
        _ebb_folder=${_ebb_rest%%:*} _ebb_rest=${_ebb_rest#*:}
        if ! _ebb_locate "$_ebb_folder"; then
            _ebb_path=$_ebb_path${_ebb_folder:+$_ebb_folder:}
        elif [ -z "${_ebb_inside%/}" ] || _ebb_is_top "${_ebb_inside%/}"; then
            [ -n "$_ebb_inherited" ] || _ebb_path=$_ebb_path$_ebb_stack
            _ebb_inherited=$_ebb_inherited$_ebb_folder:
        elif [ -z "$_ebb_files" ] && _ebb_is_usable "$_ebb_tree"; then
            # A compiler's module has opened this folder, and stays loaded.
            _ebb_path=$_ebb_path$_ebb_folder:
        fi
    done
    [ -n "$_ebb_inherited" ] || _ebb_path=$_ebb_stack$_ebb_path
    _ebb_path=${_ebb_path%:}
}

# Sets _ebb_found if this tree is usable and has the module file _ebb_inside, in either syntax.
_ebb_look() {
    if _ebb_is_usable "$2" && { [ -f "$2${_ebb_inside%.lua}.lua" ] || [ -f "$2${_ebb_inside%.lua}" ]; }; then
        _ebb_found=1
    fi
}

# `unload` the modules from the trees, the last first, or `load` the same versions again.
_ebb_swap() {
    _ebb_verb=$1 _ebb_names=$_ebb_loaded: _ebb_rest=${_ebb_files:+$_ebb_files:}
    set --
    while [ -n "$_ebb_rest" ]; do
        _ebb_name=${_ebb_names%%:*} _ebb_found=''
        if ! _ebb_locate "${_ebb_rest%%:*}"; then
            :
        elif [ "$_ebb_verb" = unload ]; then
            set -- "$_ebb_name" "$@"
        elif _ebb_trees _ebb_look && [ -n "$_ebb_found" ]; then
            set -- "$@" "$_ebb_name"
        else
            _ebb_fail "$_ebb_name is not installed for $_ebb_target, so it is no longer loaded"
        fi
        _ebb_names=${_ebb_names#*:} _ebb_rest=${_ebb_rest#*:}
    done
    _ebb_tool=${LMOD_CMD:-${MODULES_CMD-}}
    if [ $# = 0 ]; then
        return 0
    elif [ "$_ebb_verb" = unload ]; then
        set -- --force unload "$@"
    else
        set -- load "$@"
    fi
    if [ -z "$_ebb_tool" ]; then
        _ebb_fail "cannot run 'module $*': set up the module tool before this script"
    elif [ -n "${_ebb_for_csh-}" ]; then
        printf '%s' "eval \"\`$_ebb_tool tcsh $*\`\"; "
    else
        eval "$("$_ebb_tool" sh "$@")" || _ebb_fail "'module $*' failed"
    fi
}

# A saved collection holds the MODULEPATH of the node that it was saved on. Lmod is made to source this script again
# after it has restored one. Environment Modules has no such hook, so it keeps each CPU's collections apart.
_ebb_guard_collections() {
    _ebb_folder=@STATE@
    case :${LMOD_PACKAGE_PATH-}: in *:"$_ebb_folder":*) ;; *)
        _ebb_export LMOD_PACKAGE_PATH "${LMOD_PACKAGE_PATH:+$LMOD_PACKAGE_PATH:}$_ebb_folder"
        ;;
    esac
    _ebb_word=${MODULES_COLLECTION_TARGET-}
    _ebb_word=${_ebb_word%ebb-*} && _ebb_word=${_ebb_word%-}
    _ebb_export MODULES_COLLECTION_TARGET "${_ebb_word:+$_ebb_word-}ebb-${_ebb_target:-none}"
}

_ebb_export() {
    export "$1=$2"
    if [ -n "${_ebb_for_csh-}" ]; then
        case $2 in *[\'!]*) set -- "$1" "$(printf %s "$2" | sed "s/'/'\\\\''/g; s/!/\\\\!/g")" ;; esac
        printf "setenv %s '%s'; " "$1" "$2"
    fi
}

_ebb_fail() {
    printf 'ebb: %s\n' "$1" >&2
    _ebb_failed=1
}

_ebb_target='' _ebb_usable='' _ebb_stack='' _ebb_flags='' _ebb_why='' _ebb_failed='' _ebb_files='' _ebb_gpus=''
_ebb_loaded=${LOADEDMODULES-}
while IFS= read -r _ebb_item; do
    case $_ebb_item in flags* | Features*) _ebb_flags=${_ebb_item#*:} && break ;; esac
done </proc/cpuinfo
_ebb_trees _ebb_consider
_ebb_restack
_ebb_trees _ebb_notice

# A collection that has nothing to do with these trees is left as it was saved.
if [ -z "${_ebb_after_restore-}" ] || [ -n "$_ebb_inherited$_ebb_files" ]; then
    [ -n "$_ebb_stack" ] || _ebb_fail "no module tree fits this CPU$_ebb_why. To add one, run ebb here with --arch=native"
    if [ -n "$_ebb_files" ]; then
        _ebb_swap unload
        _ebb_restack
    fi
    _ebb_export MODULEPATH "$_ebb_path"
    _ebb_guard_collections
    [ -z "$_ebb_stack" ] || _ebb_swap load
fi

unset -f _ebb_is_top _ebb_has_gpu
unset _ebb_tops _ebb_gpus
unset -f _ebb_trees _ebb_consider _ebb_locate _ebb_match _ebb_is_usable _ebb_notice _ebb_restack _ebb_look _ebb_swap \
    _ebb_guard_collections _ebb_export _ebb_fail
unset _ebb_target _ebb_usable _ebb_stack _ebb_flags _ebb_why _ebb_loaded _ebb_files _ebb_item _ebb_tree _ebb_inside \
    _ebb_name _ebb_names _ebb_folder _ebb_word _ebb_verb _ebb_rest _ebb_path _ebb_inherited _ebb_found _ebb_tool \
    _ebb_after_restore
[ -z "${_ebb_for_csh-}" ] || echo "set status = ${_ebb_failed:-0}"
if [ -n "$_ebb_failed" ]; then unset _ebb_failed && false; else unset _ebb_failed; fi

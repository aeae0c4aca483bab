# Keeps mcpgate's launchers first on PATH. `mcpgate setup CLIENT --launcher --undo` removes this file.
function _mcpgate_path --on-variable PATH
    set -l launchers "$HOME/@LAUNCHERS@"
    test "$PATH[1]" = "$launchers"; and return
    set -l others
    for folder in $PATH
        test "$folder" = "$launchers"; or set -a others $folder
    end
    set PATH $launchers $others
end
_mcpgate_path

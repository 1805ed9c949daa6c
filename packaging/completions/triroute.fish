# triroute itself says what may come next: see app/describe.hpp.
function __triroute_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l last (commandline --current-token --cut-at-cursor)
    set -l option (string match --regex -- '^--[a-z-]+=' "$last")
    set -l value (string replace --regex -- '^--[a-z-]+=' '' "$last")
    set -l offer (triroute --complete $words[2..] "$last" 2>/dev/null)
    switch "$offer"
        case :files
            set offer (__fish_complete_path "$value")
        case :folders
            set offer (__fish_complete_directories "$value")
    end
    string join -- \n "$option"$offer
end
complete --command triroute --no-files --arguments '(__triroute_complete)'

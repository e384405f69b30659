/// Scripts that complete the names of commands and of their options. Anything else is taken for a file.
enum Completions {
    /// Nil for a shell that has none.
    static func script(for shell: String, of commands: [Command]) -> String? {
        switch shell {
        case "bash": bash(commands)
        case "zsh": zsh(commands)
        case "fish": fish(commands)
        default: nil
        }
    }

    private static func bash(_ commands: [Command]) -> String {
        let cases = commands.map {
            "        \($0.name)) words='\($0.allOptions.map(\.name).joined(separator: " ")) --help' ;;"
        }
        return """
            _zonelog() {
                local word=${COMP_WORDS[COMP_CWORD]} words=
                if [ "$COMP_CWORD" = 1 ]; then
                    words='\(commands.map(\.name).joined(separator: " ")) --help --version'
                elif [[ $word == -* ]]; then
                    case ${COMP_WORDS[1]} in
            \(cases.joined(separator: "\n"))
                    esac
                fi
                COMPREPLY=($(compgen -W "$words" -- "$word"))
            }
            complete -o default -F _zonelog zonelog

            """
    }

    private static func zsh(_ commands: [Command]) -> String {
        func described(_ rows: [(String, String)]) -> String {
            rows.map { "\($0):\($1)".shellQuoted }.joined(separator: " ")
        }
        let cases = commands.map {
            "    \($0.name)) choices=(\(described($0.allOptions.map { ($0.name, $0.help) }))) ;;"
        }
        return """
            #compdef zonelog
            local -a choices
            if (( CURRENT == 2 )); then
                choices=(\(described(commands.map { ($0.name, $0.summary) })))
                _describe command choices
            elif [[ $PREFIX == -* ]]; then
                case $words[2] in
            \(cases.joined(separator: "\n"))
                esac
                _describe option choices
            else
                _files
            fi

            """
    }

    private static func fish(_ commands: [Command]) -> String {
        commands.flatMap { command in
            ["-n __fish_use_subcommand -f -a \(command.name) -d \(command.summary.shellQuoted)"]
                + command.allOptions.map {
                    "-n '__fish_seen_subcommand_from \(command.name)' -l \($0.name.dropFirst(2))\($0.value == nil ? "" : " -r") -d \($0.help.shellQuoted)"
                }
        }.map { "complete -c zonelog \($0)\n" }.joined()
    }
}

from mailchute_console.cli import main

main()

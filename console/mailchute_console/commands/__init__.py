"""One module for each command or group of commands. `mailchute_console.cli` lists them."""

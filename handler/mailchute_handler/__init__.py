"""Takes mail in: the pipe command, the resident handler and the recipient look-up."""

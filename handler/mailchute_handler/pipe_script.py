"""What master.cf runs. Python compiles a script at every start, so this one only imports the pipe command."""

import sys

if __name__ == "__main__":
    sys.path.insert(0, __file__.rpartition("/")[0])
    __import__("pipe").main()

import sys

from tf_i2i.cli.main import main

sys.exit(main(["translate", *sys.argv[1:]]))

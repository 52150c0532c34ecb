import sys

from tf_i2i.cli.main import main

sys.exit(main(["train", *sys.argv[1:]]))

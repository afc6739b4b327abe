"""Starts the QGIS desktop with the checkout as a plugin, in a profile of its own."""

import os
import sys

from support.desktop import make_profile

make_profile(sys.argv[1])
os.execvp("qgis", ["qgis", "--profiles-path", sys.argv[1]])

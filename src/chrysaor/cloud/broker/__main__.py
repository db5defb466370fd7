import os
import sys

from chrysaor.cloud.broker import URL_VARIABLE, dial
from chrysaor.errors import ChrysaorError

try:
    dial(os.environ.get(URL_VARIABLE, ""))
except ChrysaorError as error:
    print(error, file=sys.stderr)
    sys.exit(error.exit_status)

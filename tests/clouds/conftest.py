from lab.fixtures import *  # noqa: F403

import os

import support  # noqa: F401
from hypothesis import HealthCheck, settings

os.environ["PROJ_NETWORK"] = "OFF"

settings.register_profile(
    "quick", max_examples=60, deadline=None, derandomize=True, suppress_health_check=HealthCheck
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1500, derandomize=False
)
settings.load_profile("quick")

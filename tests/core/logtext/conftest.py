from tests.detect.diagnose.conftest import bench  # noqa: F401

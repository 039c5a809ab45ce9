from tests.answers.conftest import office

__all__ = ["office"]

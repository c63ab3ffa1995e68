"""Runs the test of which ops were tested after all the others."""


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.name == "test_every_op_has_a_test")

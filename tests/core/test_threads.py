from contextlib import suppress

from threadpoolctl import threadpool_info, threadpool_limits

from conjura.core.threads import threads_for


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_only_a_narrow_matrix_is_limited_and_the_limit_ends_with_it():
    with threadpool_limits(2, "blas"):
        before = threads()
        with threads_for(5000, 5000):
            assert threads() == before
        with suppress(ZeroDivisionError), threads_for(10**7, 50):
            with threads_for(10**7, 50):
                pass
            assert threads() == {1}
            raise ZeroDivisionError
        assert threads() == before

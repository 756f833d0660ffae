from bidwright.compiling import compiler


def test_a_function_runs_where_no_cache_can_be_written():
    names = {}
    exec(compile("def double(number): return 2 * number", "/nowhere/to/write.py", "exec"), names)
    assert compiler()(names["double"])(21) == 42

tp_module(engine USES core decode PACKAGES libcjson)

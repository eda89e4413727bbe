tp_module(decode USES core PACKAGES libcjson)

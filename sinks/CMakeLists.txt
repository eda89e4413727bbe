tp_module(sinks USES core io kafka PACKAGES ncursesw libarchive libisal libcjson)

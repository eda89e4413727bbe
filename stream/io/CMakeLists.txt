tp_module(io USES core PACKAGES libarchive libisal)

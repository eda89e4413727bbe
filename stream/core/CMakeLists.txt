tp_module(core PACKAGES glib-2.0 ck libxxhash)

# make demo     profiles checkout.cc, rebuilds it with the profile, and times both builds

.PHONY: demo
demo: all
	@$(RUN_PYTHON_MODULE) examples.demo

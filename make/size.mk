# The project that benchmarks/bench_scale.py works on. No test needs it.
$(GATEWAY_TOOLS)/projects/django: | .venv/developing
	rm -rf $@.part && mkdir -p $@.part
	$(BIN)/pip download -q --no-deps --no-binary django -d $@.part django==5.2.9
	tar -xzf $@.part/*.tar.gz -C $@.part
	mv $@.part/django-5.2.9 $@ && rm -r $@.part

bench: $(GATEWAY_TOOLS)/projects/django

# The files of the HTML pages become lists of bytes, which the C files of report/page include.

PAGE := $(BUILD)/generated/report
PAGE_BYTES := $(PAGE)/page.css.bytes $(foreach page,page show diff,$(PAGE)/$(page).html.bytes $(PAGE)/$(page).js.bytes)

$(PAGE)/page.html.bytes: report/page/page.html
$(PAGE)/page.css.bytes: $(patsubst %,report/page/%.css,frame lists source flame)
$(PAGE)/page.js.bytes: $(patsubst %,report/page/%.js,data labels address elements frame source)
$(PAGE)/show.html.bytes: report/page/show/panes.html
$(PAGE)/show.js.bytes: $(patsubst %,report/page/show/%.js,data flame lists function main)
$(PAGE)/diff.html.bytes: report/page/diff/panes.html
$(PAGE)/diff.js.bytes: $(patsubst %,report/page/diff/%.js,data lists function main)
$(PAGE_BYTES):
	@mkdir -p $(@D)
	od -An -v -tu1 $^ | sed 's/[0-9][0-9]*/&,/g' >$@

PAGE_UNITS := report/page/page report/page/show_page report/page/diff_page
$(PAGE_UNITS:%=$(BUILD)/%.o) $(PAGE_UNITS:%=$(BUILD)/lint/%.c.tidy): $(PAGE_BYTES)

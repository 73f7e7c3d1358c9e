# Writes index.html: page.html with its scripts inside it, since a page that is opened from a disk may fetch nothing.
file(READ "${ENGINE}" engine)
file(READ "${CMAKE_CURRENT_LIST_DIR}/page.js" script)
file(READ "${CMAKE_CURRENT_LIST_DIR}/page.html" page)
string(REPLACE "/* page.js */" "${script}" page "${page}")
string(REPLACE "/* edgewise.js */" "${engine}" page "${page}")
file(WRITE index.html "${page}")

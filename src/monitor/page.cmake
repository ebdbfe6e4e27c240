# Joins the status page's three files, and gives the layer the result as tarn_page_text.
function(tarn_embed_page folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/page.html ${folder}/page.css ${folder}/page.js)
  file(READ ${folder}/page.html page)
  file(READ ${folder}/page.css style)
  file(READ ${folder}/page.js script)
  string(CONFIGURE "${page}" page @ONLY)
  string(HEX "${page}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT page_text.c CONTENT "const unsigned char tarn_page_text[] = {${bytes}0};\n")
  target_sources(tarn_monitor PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_text.c)
endfunction()

tarn_embed_page(${CMAKE_CURRENT_LIST_DIR})

# Writes files.c, which defines dashboard_files, from the files in FOLDER; from none without that.
set(arrays "")
set(rows "")
if(FOLDER)
  foreach(file "index.html=text/html" "main.js=text/javascript" "main.css=text/css"
               "icon.svg=image/svg+xml")
    string(REGEX REPLACE "=.*" "" name ${file})
    string(REGEX REPLACE ".*=" "" type ${file})
    string(MAKE_C_IDENTIFIER ${name} array)
    string(REPLACE index.html "" path ${name})
    file(READ ${FOLDER}/${name} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
    string(APPEND rows "{\"/${path}\", \"${type}; charset=utf-8\", (const char *)${array}},\n")
  endforeach()
endif()
file(WRITE files.c "#include \"dashboard/files.h\"\n${arrays}"
     "const struct dashboard_file dashboard_files[] = {${rows}{0}};\n")

name: saxon
build:
  command: >-
    javac -nowarn -encoding ISO-8859-1 -d classes
    $(find src -name '*.java' ! -path '*/jdom/*' ! -path '*/fop/*' ! -path '*/w3c/dom/*') &&
    cp -r src/META-INF classes && jar cf saxon.jar -C classes .
  outputs: [saxon.jar]
benchmark:
  run: >-
    java -cp saxon.jar com.icl.saxon.StyleSheet -o play.html samples/data/long.xml
    samples/styles/play.xsl dir=scenes
  train_run: >-
    java -cp saxon.jar com.icl.saxon.StyleSheet -o books.html samples/data/books.xml
    samples/styles/books.xsl
  metric: wall
behavior:
  files: [scenes/play.html]

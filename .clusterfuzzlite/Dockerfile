FROM gcr.io/oss-fuzz-base/base-builder-go
COPY . $SRC/nopdiff
WORKDIR $SRC/nopdiff
COPY .clusterfuzzlite/build.sh $SRC/

/* The native methods of Calls.java. */
#include <jni.h>
#include <stdlib.h>
#include <unistd.h>

void *volatile leaked;

JNIEXPORT void Java_Calls_target(JNIEnv *env, jclass class)
{
	leaked = malloc(12345);
	getppid();
}

JNIEXPORT jint Java_Calls_callBack(JNIEnv *env, jclass class, jint round)
{
	jmethodID mark = (*env)->GetStaticMethodID(env, class, "mark", "(I)I");

	return (*env)->CallStaticIntMethod(env, class, mark, round) + 1;
}

/* Until there is a byte of input, or no more. */
JNIEXPORT jint Java_Calls_block(JNIEnv *env, jclass class)
{
	char byte;

	return read(0, &byte, 1) + 1;
}

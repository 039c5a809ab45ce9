<View>
  <Text name="question" value="$question" valueType="text"/>
  <Text name="description" value="$description" valueType="text"/>
  <HyperText name="passage" value="$passage" valueType="text" inline="true"/>
  <Choices name="verdict" toName="question" value="$answers" choice="multiple" required="true" showInline="true"/>
  <Header value="With None of these: the right value, if there is one" size="6"/>
  <TextArea name="right_value" toName="question" rows="1" maxSubmissions="1" editable="true"/>
  <Header value="Places at which a picked option is wrong" size="6"/>
  <Choices name="wrong_places" toName="question" value="$places" choice="multiple" showInline="true"/>
</View>
